-- Release 0.2.0 kept no record of what it made.
installed_names := '{leases, datacenters, holders, grant_until, free_workers, lowest_free_worker,
    take_worker, acquire, renew, release, force_release}';
