"""`other_cpu_s`, on made-up counters of a host with eight cores."""

import os
import sys

import pytest

from onnxbench.measure import host, other_cpu

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's counters")
TICKS = os.sysconf("SC_CLK_TCK")
IDLE, ALL = [0] * 8, set(range(8))


@pytest.fixture
def others_s(tmp_path, monkeypatch):
    """What counts as others' in ten seconds, of which the sample used ten."""

    def count(allowed, user_s, steal_s=IDLE, quota=None, group_s=10, version=2):
        def show(share):
            lines = ["cpu  9 9 9 9 9 9 9 9 0 0"]
            for core, user in enumerate(user_s):
                steal = steal_s[core]
                lines.append(
                    f"cpu{core} {user * TICKS * share} 0 7 7 7 7 7 {steal * TICKS * share} 0 0"
                )
            (tmp_path / "stat").write_text("\n".join([*lines, "intr 1 2 3"]))
            if version == 2:
                (tmp_path / "cpu.max").write_text(f"{quota or 'max'} 1")
                (tmp_path / "cpu.stat").write_text(f"user_usec {group_s * share * 10**6}\n")
            else:
                (tmp_path / "cpu.cfs_quota_us").write_text(str(quota))
                (tmp_path / "cpu.cfs_period_us").write_text("1")
                (tmp_path / "cpuacct.stat").write_text(f"user {group_s * share * TICKS}\n")
            monkeypatch.setattr(other_cpu.time, "monotonic", lambda: 10.0 * share)

        monkeypatch.setattr(host, "PROC_STAT", str(tmp_path / "stat"))
        monkeypatch.setattr(host, "_control_groups", lambda: [str(tmp_path)])
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: allowed)
        show(1)
        counter = other_cpu.OtherCpu()
        show(2)
        return counter.used_s(own_s=10)

    return count


def test_on_a_whole_machine_every_core_counts(others_s):
    assert others_s(ALL, [10, 0, 0, 0, 0, 0, 0, 4]) == 4


def test_stolen_time_counts(others_s):
    assert others_s(ALL, [10, *IDLE[1:]], steal_s=[3, *IDLE[1:]]) == 3


def test_under_a_cpu_set_only_its_cores_count(others_s):
    assert others_s({2, 3}, [10, 10, 10, 0, 10, 10, 10, 10], steal_s=[5, *IDLE[1:]]) == 0
    assert others_s({2, 3}, [10, 10, 10, 4, 10, 10, 10, 10], steal_s=[5, 0, 1, *IDLE[3:]]) == 5


def test_a_container_may_show_its_cores_under_other_numbers(others_s):
    assert others_s({4, 5}, [10, 4]) == 4


@pytest.mark.parametrize("version", [1, 2])
def test_under_a_quota_the_host_counts_only_once_it_is_too_full(others_s, version):
    half_full = [10, 10, 10, 10, 0, 0, 0, 0]
    assert others_s(ALL, half_full, quota=2, version=version) == 0
    assert others_s(ALL, half_full, quota=2, version=version, group_s=16) == 6
    assert others_s(ALL, [10] * 8, quota=2, version=version) == 10


def test_without_counters_it_is_unknown(others_s):
    assert others_s(ALL, []) is None
