"""Names of objects, and explanations of waits."""

import pytest
from support import defer_commands

import accel


def test_explain_waits_uses_object_names(stream: accel.Stream) -> None:
    frame = stream.device.allocate(64)
    blocker = defer_commands(stream)
    stream.fill(frame, 0)
    frame.set_name("größe 100%s")
    blocker.set_name("gate\0two")
    stream.set_name("upload")
    text = accel.explain_waits()
    blocker.signal(1)
    stream.synchronize()
    assert '"upload"' in text and '"größe 100%s"' in text
    assert "gate" in text and "two" in text
    assert "upload" not in accel.explain_waits()


def test_set_name_works_on_every_object(
    stream: accel.Stream, module: accel.Module
) -> None:
    device = stream.device
    granularity = device.info.granularity
    commands = device.create_command_list()
    for named in (
        device,
        stream,
        module,
        module.get_kernel("saxpy"),
        stream.allocate(1),
        device.allocate_host(1),
        device.create_growable_buffer(granularity),
        device.reserve(granularity),
        device.create_physical_memory(granularity),
        commands,
        commands.compile(),
        device.create_event(),
        accel.create_timeline(),
    ):
        named.set_name("x" * 1024)
        with pytest.raises(ValueError, match="1025"):
            named.set_name("x" * 1025)
        named.set_name("")


def test_set_name_rejects_bytes_and_closed_objects() -> None:
    with accel.create_timeline() as timeline, pytest.raises(TypeError, match="a str"):
        timeline.set_name(b"bytes")  # type: ignore[arg-type]
    with pytest.raises(ValueError, match="the semaphore is closed"):
        timeline.set_name("late")
