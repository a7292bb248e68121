import threading

import numpy as np
import pytest

from strokewise.support.threads import Pool, cpu_quota


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000"}, 1.5),
        ({"cpu.max": "max 100000"}, np.inf),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, np.inf),
    ],
)
def test_the_containers_limit_is_read(files, cores, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path) == cores


def test_work_on_a_pool_may_use_that_pool():
    pool, names = Pool(2), set()

    def inner(n):
        names.add(threading.current_thread().name)
        return n

    assert list(pool.map(lambda n: sum(pool.map(inner, range(n))), range(30))) == [
        sum(range(n)) for n in range(30)
    ]
    assert len(names) <= 2
