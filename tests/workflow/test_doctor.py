"""`onnxbench doctor`."""

import re


def test_doctor_tries_each_library_and_writes_nothing(project):
    output = project.cli("doctor")
    assert re.search(r"onnx_ir +[\d.]+ +ok +ok +-", output)
    assert re.search(r"tract +[\d.]+ +- +- +ok", output)
    assert re.search(r"onnx_light +unavailable", output)
    assert "--implementations openvino" in output
    assert list(project.folder.iterdir()) == []


def test_doctor_warns_of_what_spoils_timings(monkeypatch):
    from onnxbench.commands import doctor

    monkeypatch.setattr(doctor.os, "getloadavg", lambda: (999, 0, 0))
    monkeypatch.setattr(doctor.host, "governor", lambda: "powersave")
    monkeypatch.setattr(doctor.host, "cpu_quota", lambda: 1.5)
    monkeypatch.setattr(
        doctor.shutil, "disk_usage", lambda path: doctor.shutil._ntuple_diskusage(1, 1, 1)
    )
    monkeypatch.setenv("OMP_WAIT_POLICY", "active")
    said = " ".join(doctor.machine_warnings("."))
    assert all(word in said for word in ("load", "powersave", "quota", "disk", "POLICY=active"))
