"""Damage costs only its own seconds, and they are named. The undamaged file is the independent answer."""

import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from footage import pattern_video
from PIL import Image

from models.errors import UnreadableSource, UserError
from storage.labels.matching import read_labels
from storage.video.sources import exact_frames, find_sources, frames_at, sampled_frames
from storage.video.stamps import repaired

OPTIONS = ("-c:v", "libx264", "-g", "30", "-sc_threshold", "0", "-movflags", "+faststart")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return {
        suffix: pattern_video(folder / f"a{suffix}", *OPTIONS, size="96x64", seconds=6)
        for suffix in (".mp4", ".mkv", ".ts")
    }


def read(path, fps=2):
    damage = []
    frames = list(sampled_frames(find_sources(path)[0], fps, 64, 2, damage))
    return {round(frame.time_s, 2): frame.pixels for frame in frames}, damage


def written(folder, like, content):
    (folder / like.name).write_bytes(content)
    return folder / like.name


def keyframe_places(path):
    with av.open(path) as container:
        return [packet.pos for packet in container.demux(video=0) if packet.is_keyframe]


def zeroed(path, first_s, last_s):
    """From just into one second's keyframe to just into another's."""
    data, places = bytearray(path.read_bytes()), keyframe_places(path)
    start, stop = places[first_s], places[last_s] + 400
    data[start:stop] = bytes(stop - start)
    return data


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("last_s", [2, 3])
def test_bad_bytes_in_the_middle(whole, tmp_path, suffix, last_s):
    path = written(tmp_path, whole[suffix], zeroed(whole[suffix], 2, last_s))
    expected, _ = read(whole[suffix])
    frames, (damage,) = read(path)
    assert list(frames) == [time_s for time_s in expected if not 2 <= time_s < last_s + 1]
    assert all(np.array_equal(pixels, expected[time_s]) for time_s, pixels in frames.items())
    assert (damage.start_s, damage.end_s) == pytest.approx((2, last_s + 1), abs=0.15)
    assert f"to {last_s + 1}.00 s" in damage.text

    (source,) = find_sources(path)
    before, inside, after = frames_at(source, [1.5, 2.5, 4.5], 64, 2, [])
    assert (
        inside is None
        and np.array_equal(before.pixels, expected[1.5])
        and np.array_equal(after.pixels, expected[4.5])
    )
    with pytest.raises(UnreadableSource, match=r"damaged at 2\.50 s"):
        list(exact_frames(source, [1.5, 2.5], 64, 2))


def test_an_avi_keeps_its_clock_after_lost_frames(tmp_path):
    path = pattern_video(tmp_path / "a.avi", "-c:v", "mjpeg", size="96x64")
    expected, _ = read(path)
    path.write_bytes(zeroed(path, 40, 70))  # every frame is a keyframe
    frames, (damage,) = read(path)
    assert damage.start_s == pytest.approx(40 / 30, abs=0.04) and np.array_equal(frames[3], expected[3])


def test_a_damaged_first_keyframe_moves_no_time(whole, tmp_path):
    frames, (damage,) = read(written(tmp_path, whole[".mp4"], zeroed(whole[".mp4"], 0, 0)))
    assert (damage.start_s, damage.end_s) == (0, 1) and np.array_equal(frames[3], read(whole[".mp4"])[0][3])


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_cut_off_file_gives_its_start_and_counts_its_frames(whole, tmp_path, suffix):
    content = whole[suffix].read_bytes()[: keyframe_places(whole[suffix])[3]]
    frames, (damage,) = read(written(tmp_path, whole[suffix], content))
    assert list(frames) == [0, 0.5, 1, 1.5, 2, 2.5]
    assert damage.text == "it is incomplete: 90 of its 180 frames can be read, and none from 3.00 to 6.00 s"


def test_a_file_without_its_index_is_called_incomplete(tmp_path):
    path = pattern_video(tmp_path / "no_index.mp4", size="96x64")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (tmp_path / "zero.mp4").touch()
    assert ["incomplete" in source.failure for source in find_sources(tmp_path)] == [True, True]


def test_a_damaged_index_is_named(whole, tmp_path):
    data = bytearray(whole[".mp4"].read_bytes())
    entry = data.index(b"ctts") + 12 + 8 * 60
    data[entry : entry + 8] = bytes.fromhex("0000f000 f0000000")  # all later frames lie far before the start
    frames, damage = read(written(tmp_path, whole[".mp4"], data))
    lost = set(read(whole[".mp4"])[0]) - set(frames)
    assert lost and all(any(each.start_s <= time_s < each.end_s for each in damage) for time_s in lost)


def test_a_stream_that_appears_by_damage(whole, tmp_path):
    data = bytearray(whole[".ts"].read_bytes())
    data[keyframe_places(whole[".ts"])[5] + 2] ^= 0x10  # in the packet's stream id
    frames, damage = read(written(tmp_path, whole[".ts"], data))
    assert list(frames)[:10] == [each / 2 for each in range(10)] and damage


def test_files_joined_end_to_end_count_on(whole, tmp_path):
    path = written(tmp_path, whole[".ts"], whole[".ts"].read_bytes() * 3)
    frames, damage = read(path)
    once, _ = read(whole[".ts"])
    assert find_sources(path)[0].duration_s == pytest.approx(18) and len(frames) == 36
    assert all(np.array_equal(pixels, once[time_s % 6]) for time_s, pixels in frames.items())
    assert [(each.start_s, each.end_s) for each in damage] == [(6, 6), (12, 12)]


@pytest.mark.parametrize("by", [-(10**6), -900, 900, 10**12])
@pytest.mark.parametrize("length", [1, 30])
def test_stray_stamps_move_no_other_frame(by, length):
    stamps = (np.arange(300).reshape(-1, 3)[:, [0, 2, 1]] * 10).ravel()
    thrown = stamps.copy()
    thrown[120 : 120 + length] += by
    mended, trusted, restarts = repaired(thrown, np.arange(300) % 30 == 0, 1 / 300)
    assert np.flatnonzero(~trusted).tolist() == list(range(120, 120 + length)) and not restarts
    assert np.array_equal(mended[trusted], stamps[trusted])


def test_a_held_picture_is_no_damage(tmp_path):
    held = ["-vf", "select='lt(t,1)+gte(t,3)'", "-fps_mode", "vfr"]
    for name in ("a.mp4", "a.mkv"):
        frames, damage = read(pattern_video(tmp_path / name, *held, size="96x64"))
        assert 3.5 in frames and not damage


def test_one_bad_picture_costs_only_itself(tmp_path):
    (tmp_path / "shots").mkdir()
    for number in range(5):
        Image.new("L", (8, 8), number * 50).save(tmp_path / "shots" / f"{number}.png")
    (tmp_path / "shots" / "1.png").write_bytes(b"")
    (tmp_path / "shots" / "3b.jpg").symlink_to("gone.jpg")
    frames, damage = read(tmp_path)
    assert {time_s: pixels[0, 0, 0] for time_s, pixels in frames.items()} == {0: 0, 2: 100, 3: 150, 5: 200}
    assert [each.text.split(" cannot be read")[0] for each in damage] == ["shots/1.png", "shots/3b.jpg"]


def test_seeded_corruptions(tmp_path):
    """EGOPASS_CORRUPTIONS=200 runs more of them."""
    script, count = Path(__file__).with_name("corruptions.py"), os.environ.get("EGOPASS_CORRUPTIONS", "16")
    done = subprocess.run(
        [sys.executable, script, tmp_path, count], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr


def test_labels_in_a_lost_end_are_kept_and_frames_are_not_counted_across_a_gap(whole, tmp_path):
    def times_s(content, text, name):
        (tmp_path / name).write_text(text)
        sources = find_sources(written(tmp_path, whole[".mkv"], content))
        return [label.time_s for label in read_labels(tmp_path / name, sources)]

    cut = whole[".mkv"].read_bytes()[: keyframe_places(whole[".mkv"])[3]]
    assert times_s(cut, "video,time_s,x,y,w,h\na.mkv,5,1,1,9,9", "a.csv") == [5]
    box = '<box frame="150" xtl="1" ytl="1" xbr="9" ybr="9"/>'
    xml = f'<annotations><track label="receiver">{box}</track></annotations>'
    assert times_s(cut, xml, "a.xml") == pytest.approx([5], abs=0.05)
    with pytest.raises(UserError, match="cannot be counted this far"):
        times_s(zeroed(whole[".mkv"], 2, 2), xml, "a.xml")
