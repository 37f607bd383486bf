import os
import socket
import threading
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from heri_builders.pipeline import build, cluster
from heri_datasets import HeriError
from tests.pipeline.cities import contents

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(photo_city, tmp_path, monkeypatch):
    alone = build(photo_city.write_posts(60).recipe, tmp_path / "alone")
    monkeypatch.setattr(cluster, "_BYTES_PER_BATCH", 50_000)
    closed = [str(photo_city.folder), str(tmp_path / "cache")]
    closed += [photo_city.models[key] for key in ("faces", "backbone", "zero_shot")]

    def hide_the_clients_files():
        import sys

        def refuse(event, arguments):
            if event == "open" and str(arguments[0]).startswith(tuple(closed)):
                raise FileNotFoundError(arguments[0])

        sys.addaudithook(refuse)

    killed = []
    with (
        LocalCluster(n_workers=2, **LOOPBACK) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        client.run(hide_the_clients_files)
        process_ids = client.run(os.getpid)

        def kill_a_busy_worker():
            while not killed and client.status == "running":
                if busy := [address for address, tasks in client.processing().items() if tasks]:
                    (nanny,) = (n for n in workers.workers.values() if n.worker_address == busy[0])
                    nanny.status = type(nanny.status).closing_gracefully
                    os.kill(process_ids[busy[0]], 9)
                    killed.append(busy[0])
                time.sleep(0.05)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        options = {"scheduler": workers.scheduler_address, "cache_dir": tmp_path / "cache"}
        together = build(photo_city.recipe, tmp_path / "together", **options)
        assert set(client.nthreads()) == set(process_ids) - set(killed) != set(process_ids)
        with pytest.raises(FileNotFoundError):
            client.submit(Path.read_bytes, photo_city.recipe).result()
    assert (together.images_encoded, together.texts_encoded) == (60, 45)
    assert contents(together.folder) == contents(alone.folder)


def test_a_cluster_without_workers_is_an_error(table_city, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "WAIT_FOR_WORKERS_SECONDS", 0)
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as empty,
        pytest.raises(HeriError, match="no worker"),
    ):
        build(table_city.recipe, scheduler=empty.scheduler_address, cache_dir=tmp_path / "cache")


def test_an_address_without_a_scheduler_is_an_error(table_city, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(HeriError, match="No Dask scheduler"):
            build(table_city.recipe, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
