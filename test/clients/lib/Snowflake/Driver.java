import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;

/**
 * The process of Snowflake::Application. It answers each number on its input with a line of
 * IDs, and ends at any other word.
 */
final class Driver {
    private static final int THREADS = 4;

    public static void main(String[] arguments) throws Exception {
        var ids = new LeasedIds(arguments[0], arguments[1], Integer.parseInt(arguments[2]),
            Duration.ofSeconds(Long.parseLong(arguments[3])));
        var input = new Scanner(System.in);

        try (ids) {
            System.out.println();
            while (input.hasNextInt()) {
                print(ids, input.nextInt());
            }
        }
        print(ids, THREADS);
    }

    private static void print(LeasedIds ids, int count) {
        var together = new Phaser(THREADS);
        var shares = Stream.generate(() -> CompletableFuture.supplyAsync(() -> {
            together.arriveAndAwaitAdvance();
            return attempt(ids, count / THREADS);
        }, task -> new Thread(task).start())).limit(THREADS).toList();

        System.out.println(shares.stream().flatMapToLong(CompletableFuture::join).sorted()
            .mapToObj(Long::toString).collect(Collectors.joining(" ")));
    }

    private static LongStream attempt(LeasedIds ids, int count) {
        var made = LongStream.builder();

        for (int i = 0; i < count; i++) {
            try {
                made.add(ids.next());
            } catch (IllegalStateException refusal) {
                // The test counts the IDs that are missing.
            }
        }
        return made.build();
    }
}
