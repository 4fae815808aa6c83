package Snowflake::RandomSchema;

=pod

=head1 NAME

Snowflake::RandomSchema - a small schema with rows, and probes of its behaviour

=head1 SYNOPSIS

  my $schema = Snowflake::RandomSchema->new($seed, $hazard);

=head1 DESCRIPTION

The same arguments always give the same schema. If $hazard is a number, the
schema also has one object that a conversion may have to refuse; consecutive
numbers go through all kinds of them. The result has these fields:

  statements  the SQL that builds it, in the first schema of the search path
  targets     the tables whose column "id" is to be widened or converted,
              each with the fields "name" and "is_partitioned"
  probes      pairs of a role, "owner" or "reader", and a statement
  contents    a query for the rows of all tables, as one text

No probe depends on the order of a table's columns or rows, on the width of a
key, or on the value that a default draws. What a conversion only warns of,
such as C<to_jsonb(NEW)> in a function's body, is left out.

=cut

use strict;
use warnings FATAL => 'all';

use List::Util qw(shuffle);

my $ROWS = 6;

# A feature is SQL for one table. In it, <t> is that table, <u> is any table,
# <k> is the key of <t> or a reference in it, and <columns> are all its columns.
# A line that starts with a role and a colon is a probe.
my @FEATURES = split /\n\n/, <<'SQL';
CREATE UNIQUE INDEX ON <t> ((id + 1), day);
CREATE INDEX ON <t> (note, <k> DESC) WHERE <k> > 2;

CREATE UNIQUE INDEX ON <t> (qty, day) INCLUDE (<k>) WHERE id < 5;
owner: UPDATE <t> SET qty = 10 WHERE id = 3
owner: UPDATE <t> SET qty = 10 WHERE id = 5

ALTER TABLE <t> ADD CHECK (<k> <> 77 AND (<k> > 0 OR qty < 0));
owner: UPDATE <t> SET <k> = 77 WHERE id = 6

CREATE VIEW <t>_all AS SELECT * FROM <t> WHERE id < 50 WITH CHECK OPTION;
CREATE VIEW <t>_sums AS SELECT <k> AS k, sum(price) FROM <t>_all GROUP BY 1;
GRANT SELECT ON <t>_sums TO reader;
owner: TABLE <t>_all
reader: TABLE <t>_sums
owner: UPDATE <t>_all SET id = 60 WHERE id = 6

CREATE VIEW <t>_joined AS SELECT id, a.qty, b.price FROM <t> a JOIN <u> b USING (id);
CREATE VIEW <t>_grouped AS SELECT id, day, note, count(*) FROM <t> GROUP BY id, day;
owner: TABLE <t>_joined
owner: TABLE <t>_grouped

ALTER TABLE <t> ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON <t> USING (<k> % 2 = 1) WITH CHECK (qty < id * 100);
GRANT SELECT, UPDATE ON <t> TO reader;
reader: SELECT <columns> FROM <t>
reader: UPDATE <t> SET qty = 200 WHERE id = 1
reader: UPDATE <t> SET qty = 200 WHERE id = 3

GRANT SELECT (<columns>), UPDATE (id, note) ON <t> TO reader;
reader: SELECT count(*) FROM (SELECT * FROM <t>) everything
reader: UPDATE <t> SET id = 16 WHERE id = 6
reader: UPDATE <t> SET price = 0 WHERE id = 6

GRANT SELECT (id, qty) ON <t> TO reader;
reader: SELECT id, qty FROM <t>
reader: SELECT count(*) FROM (SELECT * FROM <t>) everything

CREATE FUNCTION <t>_mine() RETURNS SETOF <t> LANGUAGE sql SECURITY DEFINER AS 'SELECT * FROM <t> WHERE price < 300';
CREATE VIEW <t>_of_mine AS SELECT id, qty, price FROM <t>_mine();
CREATE VIEW <t>_prices AS SELECT price FROM <t>_mine() m;
CREATE TABLE <t>_secrets AS SELECT id::bigint AS holder FROM <t>;
ALTER TABLE <t>_secrets ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON <t>_secrets USING (holder IN (SELECT id FROM <t>_mine()));
GRANT SELECT ON <t>_secrets TO reader;
owner: TABLE <t>_of_mine
owner: TABLE <t>_prices
reader: TABLE <t>_secrets

CREATE TABLE <t>_inbox (j jsonb);
CREATE RULE store AS ON INSERT TO <t>_inbox DO INSTEAD INSERT INTO log SELECT 'inbox', id, qty, price FROM jsonb_populate_record(NULL::<t>, NEW.j);
owner: INSERT INTO <t>_inbox VALUES ('{"id": 2, "qty": 20, "price": 300}')

CREATE RULE noted AS ON UPDATE TO <t> WHERE NEW.id > 4 DO ALSO INSERT INTO log VALUES ('<t> rule', OLD.<k>, NEW.qty, NEW.price);

CREATE TRIGGER logged AFTER INSERT OR UPDATE ON <t> FOR EACH ROW EXECUTE FUNCTION log_row();

CREATE TRIGGER moved AFTER UPDATE OF <k> ON <t> FOR EACH ROW WHEN (OLD.<k> <> NEW.<k>) EXECUTE FUNCTION log_row();

CREATE TRIGGER changed BEFORE UPDATE ON <t> FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION log_row();

CREATE FUNCTION <t>_touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.note := NEW.note || '+'; IF NEW.id = 20 THEN NEW.id := 21; END IF; RETURN NEW; END $$;
CREATE TRIGGER "~touch" BEFORE INSERT OR UPDATE ON <t> FOR EACH ROW EXECUTE FUNCTION <t>_touch();

CREATE FUNCTION <t>_gone() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO log SELECT 'gone', id, qty, price FROM gone; RETURN NULL; END $$;
CREATE TRIGGER gone AFTER DELETE ON <t> REFERENCING OLD TABLE AS gone EXECUTE FUNCTION <t>_gone();

CREATE FUNCTION <t>_price(bigint) RETURNS int LANGUAGE plpgsql AS $$ DECLARE r <t>; BEGIN SELECT * INTO r FROM <t> WHERE id = $1; RETURN r.price + r.id; END $$;
owner: SELECT <t>_price(2)

CREATE STATISTICS <t>_statistics ON <k>, qty FROM <t>;
SQL

# A hazard is written in the same way. <values> are those of a new row, and
# <leaf> is the table or, if it has partitions, one of them.
my @HAZARDS = split /\n\n/, <<'SQL';
CREATE VIEW <t>_json AS SELECT to_jsonb(x) FROM <t> x;
owner: TABLE <t>_json

CREATE TABLE <t>_history (LIKE <t>);
CREATE FUNCTION <t>_keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO <t>_history SELECT OLD.*; INSERT INTO log SELECT ''kept'', id, qty, price FROM <t>_history; RETURN NULL; END';
CREATE TRIGGER keep AFTER DELETE ON <t> FOR EACH ROW EXECUTE FUNCTION <t>_keep();

CREATE FUNCTION <t>_listed() RETURNS SETOF <t> LANGUAGE sql AS 'SELECT <columns> FROM <t>';
owner: SELECT id, qty, price FROM <t>_listed()

CREATE TRIGGER differs AFTER UPDATE ON <t> FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION log_row();

CREATE FUNCTION <t>_add() RETURNS void LANGUAGE plpgsql AS $$ BEGIN INSERT INTO <t> OVERRIDING SYSTEM VALUE VALUES (<values>); END $$;
owner: DO 'BEGIN PERFORM <t>_add(); END'

CREATE FUNCTION <t>_rows() RETURNS SETOF <t> LANGUAGE sql AS 'SELECT * FROM <t>';
CREATE VIEW <t>_renamed AS SELECT * FROM <t>_rows() r (a, b, c);
owner: TABLE <t>_renamed

CREATE FUNCTION <t>_total(<leaf>) RETURNS bigint LANGUAGE sql IMMUTABLE AS 'SELECT $1.id * 1000::bigint + $1.qty';
CREATE INDEX ON <leaf> (<t>_total(<leaf>));
owner: SELECT id, <t>_total(x) FROM <leaf> x

CREATE VIEW <t>_aliased AS SELECT * FROM <t> x (a, b, c);
owner: TABLE <t>_aliased

CREATE TRIGGER complete BEFORE INSERT OR UPDATE ON <t> FOR EACH ROW WHEN (NEW.* IS NOT NULL) EXECUTE FUNCTION log_row();

CREATE FUNCTION <t>_listed() RETURNS SETOF <t> LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT <columns> FROM <t>; END';
owner: SELECT id, qty, price FROM <t>_listed()

CREATE MATERIALIZED VIEW <t>_cached AS SELECT id, qty FROM <t>;
owner: TABLE <t>_cached

CREATE FUNCTION <t>_rows() RETURNS SETOF <t> LANGUAGE sql AS 'SELECT * FROM <t> ORDER BY id';
CREATE VIEW <t>_numbered AS SELECT id, price, ordinality FROM <t>_rows() WITH ORDINALITY;
owner: TABLE <t>_numbered

ALTER TABLE <t> ADD UNIQUE (qty, id, day) DEFERRABLE;

ALTER TABLE <t> ADD twice bigint GENERATED ALWAYS AS (id * 2) STORED;
owner: SELECT id, twice FROM <t>

CREATE FUNCTION <t>_parsed() RETURNS SETOF <t> LANGUAGE sql BEGIN ATOMIC SELECT * FROM <t>; END;
owner: SELECT id, qty, price FROM <t>_parsed()

CREATE TABLE <t>_boxed AS SELECT x AS box FROM <t> x;
owner: SELECT (box).id, (box).price FROM <t>_boxed

CREATE VIEW <t>_nested AS SELECT j.* FROM (<t> JOIN (VALUES (1), (2)) v (n) ON n = id) j;
owner: TABLE <t>_nested

CREATE FUNCTION <t>_array() RETURNS <t>[] LANGUAGE sql AS 'SELECT array_agg(x) FROM <t> x';
CREATE VIEW <t>_unnested AS SELECT id, qty, price FROM unnest(<t>_array());
owner: TABLE <t>_unnested

CREATE FUNCTION <t>_first() RETURNS <t> LANGUAGE sql AS 'SELECT * FROM <t> WHERE id = 1';
CREATE VIEW <t>_fields AS SELECT (<t>_first()).*;
owner: TABLE <t>_fields
SQL

sub _chance { my ($share) = @_; return rand() < $share; }
sub _pick { my @choices = @_; return $choices[ rand @choices ]; }

sub new
{
	my ($class, $seed, $hazard) = @_;
	my $self = bless { statements => [], probes => [] }, $class;

	# The first numbers after neighbouring seeds are alike.
	srand $seed;
	_chance(0) for 1 .. 10;

	my @tables = map { _table("t$_") } 1 .. _pick(1, 2, 2, 3, 3, 4);
	for my $child (@tables)
	{
		_refer($child, _pick(@tables)) for 1 .. _pick(0, 1, 1, 2);
	}
	$self->{targets} = [ $tables[0], grep { _chance(0.5) } @tables[ 1 .. $#tables ] ];

	$self->_add(<<~'SQL');
		CREATE TABLE log (source text, key numeric, qty int, price int);
		CREATE FUNCTION log_row() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN INSERT INTO log VALUES (TG_NAME || TG_OP, NEW.id, NEW.qty, NEW.price); RETURN NEW; END $$;
		SQL
	$self->_create($_) for @tables;
	$self->_add($_) for map { @{ $_->{foreign_keys} } } @tables;
	for my $table (@tables)
	{
		$self->_probe_writes($table);
		$self->_add(_fill_in($_, $table, @tables))
		  for grep { _chance(0.5 / @tables) } @FEATURES;
	}
	$self->_add(_fill_in($HAZARDS[ $hazard % @HAZARDS ], $tables[0], @tables))
	  if defined $hazard;

	# A conversion replaces an identity, and with it the ban on writing the key.
	for my $table (grep { $_->{key} =~ /ALWAYS/ } @tables)
	{
		@{ $self->{probes} } = grep { $_->[1] !~ /^UPDATE $table->{name}\w* SET id\b/ } @{ $self->{probes} };
	}
	$self->{contents} = sprintf
	  q{SELECT string_agg(line, ' ' ORDER BY line) FROM (SELECT 'log' || log::text FROM log %s) lines (line)},
	  join ' ',
	  map { _fill_in(q{UNION ALL SELECT '<t>' || ROW(<columns>)::text FROM <t>}, $_, $_) } @tables;
	return $self;
}

sub _add
{
	my ($self, $text) = @_;

	for my $line (split /\n/, $text)
	{
		if ($line =~ /^(owner|reader): (.*)/) { push @{ $self->{probes} }, [ $1, $2 ]; }
		else { push @{ $self->{statements} }, $line; }
	}
	return;
}

sub _fill_in
{
	my ($text, $table, @tables) = @_;
	my %word = (
		t => $table->{name},
		leaf => $table->{name} . ($table->{is_partitioned} ? '_a' : ''),
		u => _pick(@tables)->{name},
		k => _pick('id', @{ $table->{references} }),
		columns => join(', ', map { $_->{name} } @{ $table->{columns} }),
		values => _values($table, 20));

	return $text =~ s/<(\w+)>/$word{$1}/gr;
}

sub _day { my ($id) = @_; return 1 + $id % 2; }

sub _values
{
	my ($table, $id) = @_;

	return join ', ', map { $_->{value}->($id) } @{ $table->{columns} };
}

# A column's "value" gives its literal for the row with a certain key.
sub _table
{
	my ($name) = @_;
	my $key = _pick('serial', 'serial', 'smallserial', 'int GENERATED ALWAYS AS IDENTITY',
		'smallint GENERATED BY DEFAULT AS IDENTITY');

	return {
		name => $name,
		key => $key,
		is_partitioned => _chance(0.3),
		references => [],
		foreign_keys => [],
		columns => [
			{ name => 'id', type => $key, value => sub { $_[0] } },
			{ name => 'day', type => 'int NOT NULL', value => \&_day },
			{ name => 'qty', type => 'int', value => sub { 10 * $_[0] } },
			{ name => 'price', type => 'int', value => sub { 100 * $_[0] } },
			{ name => 'note', type => 'text', value => sub { "'n$_[0]'" } }
		]
	};
}

# Parents are chosen freely, which gives chains, cycles and references to the
# table itself. Only the first four rows are referred to.
sub _refer
{
	my ($child, $parent) = @_;
	my $column = 'ref' . @{ $child->{references} };
	my $shift = int rand 4;
	my $target = sub { 1 + ($_[0] + $shift) % 4 };
	my @actions = ('NO ACTION', 'RESTRICT', 'CASCADE', 'CASCADE', 'SET NULL', 'SET DEFAULT');
	my ($from, $to) = ($column, 'id');

	# Servers differ in what they make of a partitioned table that refers to itself.
	return if $child == $parent && $child->{is_partitioned};

	push @{ $child->{references} }, $column;
	push @{ $child->{columns} },
	  {
		name => $column,
		type => _pick(qw(int int int smallint bigint)) . _pick('', '', ' NOT NULL', ' DEFAULT 1'),
		value => $target
	  };
	if ($parent->{is_partitioned} || _chance(0.25))
	{
		($from, $to) = ("$column, ${column}_day", 'id, day');
		push @{ $child->{columns} },
		  { name => "${column}_day", type => 'int', value => sub { _day($target->(@_)) } };
	}
	push @{ $child->{foreign_keys} },
	  sprintf 'ALTER TABLE %s ADD FOREIGN KEY (%s) REFERENCES %s (%s)%s ON UPDATE %s ON DELETE %s%s;',
	  $child->{name}, $from, $parent->{name}, $to, _pick('', '', ' MATCH FULL'),
	  _pick(@actions), _pick(@actions), _pick('', '', '', ' DEFERRABLE INITIALLY DEFERRED');
	return;
}

sub _create
{
	my ($self, $table) = @_;
	my $name = $table->{name};

	$table->{columns} = [ shuffle @{ $table->{columns} } ];
	my $columns = join ', ', map { "$_->{name} $_->{type}" } @{ $table->{columns} };
	my $rows = join ', ', map { '(' . _values($table, $_) . ')' } 1 .. $ROWS;

	if ($table->{is_partitioned})
	{
		my $nested = _chance(0.3);

		$self->_add("CREATE TABLE $name ($columns, PRIMARY KEY (id, day)) PARTITION BY LIST (day);");
		$self->_add("CREATE TABLE ${name}_a PARTITION OF $name FOR VALUES IN (1);");
		$self->_add("CREATE TABLE ${name}_b PARTITION OF $name DEFAULT" . ($nested ? ' PARTITION BY RANGE (day);' : ';'));
		$self->_add("CREATE TABLE ${name}_c PARTITION OF ${name}_b DEFAULT;") if $nested;
	}
	else
	{
		$self->_add("CREATE TABLE $name ($columns, PRIMARY KEY (id), UNIQUE (id, day));");
	}
	$self->_add("INSERT INTO $name OVERRIDING SYSTEM VALUE VALUES $rows;");
	$self->_add("SELECT setval(pg_get_serial_sequence('$name', 'id'), 1000);");
	return;
}

sub _probe_writes
{
	my ($self, $table) = @_;
	my @others = grep { $_->{name} ne 'id' } @{ $table->{columns} };
	my $names = join ', ', map { $_->{name} } @others;
	my $values = join ', ', map { $_->{value}->(30) } @others;
	my $duplicate = _values($table, 2);

	$self->_add(_fill_in(<<~"SQL", $table, $table));
		owner: INSERT INTO <t> (<columns>) OVERRIDING SYSTEM VALUE VALUES (<values>)
		owner: INSERT INTO <t> (<columns>) OVERRIDING SYSTEM VALUE VALUES ($duplicate)
		owner: WITH added AS (INSERT INTO <t> ($names) VALUES ($values) RETURNING id) SELECT id > 1000 FROM added
		owner: UPDATE <t> SET qty = qty WHERE id = 5
		owner: UPDATE <t> SET day = 3 - day, price = 7 WHERE id = 6
		owner: DELETE FROM <t> WHERE id = 2
		owner: DELETE FROM <t> WHERE id = 5
		SQL
	$self->_add("owner: UPDATE $table->{name} SET $_ = 40 WHERE id = 3") for 'id', @{ $table->{references} };
	return;
}

1;
