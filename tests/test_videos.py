"""Videos and pictures as cameras write them. FFmpeg's command is the independent answer."""

import os
import shutil
import subprocess
from itertools import islice

import av
import numpy as np
import pytest
from footage import ffmpeg, pattern_video
from PIL import Image

from models.errors import UnreadableSource, UserError
from storage.video.decoding import Video
from storage.video.sources import exact_frames, find_sources, sampled_frames


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return pattern_video(tmp_path_factory.mktemp("videos") / "base.mp4")


def as_ffmpeg_shows(path, size):
    command = ["ffmpeg", "-v", "error", "-i", path, "-fps_mode", "passthrough", "-s", f"{size[0]}x{size[1]}"]
    raw = subprocess.run(
        [*command, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"], capture_output=True, check=True
    )
    return np.frombuffer(raw.stdout, np.uint8).reshape(-1, size[1], size[0], 3)


def assert_reads_as_ffmpeg(path, count, size=(320, 240)):
    video, expected = Video(path), as_ffmpeg_shows(path, size)
    assert len(video.timeline.times_s) == len(expected) == count
    assert video.header.size == size and video.timeline.times_s[0] == 0
    numbers = np.unique([0, count - 1, *np.random.default_rng(0).integers(0, count, 10)])
    frames = list(video.frames(numbers, 540, threads=2))
    assert [frame.number for frame in frames] == numbers.tolist()
    for frame in frames:
        errors = np.abs(expected[:, ::4, ::4].astype(int) - frame.pixels[::4, ::4]).mean(axis=(1, 2, 3))
        assert errors.argmin() == frame.number and errors.min() < 8
    return video


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("plain.mp4", [], 120),
        ("open_groups.mp4", ["-g", "20", "-x264-params", "open-gop=1:scenecut=0"], 120),
        (
            "hevc.mp4",
            ["-c:v", "libx265", "-preset", "ultrafast", "-g", "25", "-x265-params", "log-level=none"],
            120,
        ),
        ("late_start.mp4", ["-output_ts_offset", "5"], 120),
        ("gopro.mp4", ["-f", "lavfi", "-i", "sine=d=4", "-timecode", "01:00:00:00"], 120),
        ("no_count.mkv", [], 120),
        ("camcorder.mts", ["-vf", "interlace", "-flags", "+ildct+ilme", "-c:v", "libx264"], 60),
        ("xvid.avi", ["-c:v", "mpeg4", "-bf", "2", "-q:v", "3"], 120),
        ("spherical.360", ["-f", "mp4", "-preset", "ultrafast"], 120),
        ("animated.gif", ["-vf", "fps=5"], 20),
        ("Spiel Köln 1.MP4", [], 120),
    ],
)
def test_any_frame_is_the_one_that_ffmpeg_shows(tmp_path, name, options, count):
    assert_reads_as_ffmpeg(pattern_video(tmp_path / name, *options), count)
    (source,) = find_sources(tmp_path)
    assert source.name == name and source.duration_s == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_and_mirroring(base, tmp_path, degrees, mirrored):
    path = tmp_path / "turned.mp4"
    with av.open(base) as given, av.open(path, "w") as turned:
        stream = turned.add_stream_from_template(given.streams.video[0])
        stream.set_display_rotation(degrees, hflip=mirrored)
        for packet in islice(given.demux(), 15):
            packet.stream = stream
            turned.mux(packet)
    assert_reads_as_ffmpeg(path, 15, (240, 320) if degrees % 180 else (320, 240))


def test_an_edit_list_hides_what_a_player_hides(base, tmp_path):
    ffmpeg("-ss", "1.5", "-i", base, "-c", "copy", tmp_path / "trimmed.mp4")
    assert_reads_as_ffmpeg(tmp_path / "trimmed.mp4", 75)


def test_pixels_become_square(tmp_path):
    assert_reads_as_ffmpeg(pattern_video(tmp_path / "wide.mp4", "-vf", "setsar=4/3"), 120, (427, 240))


def test_times_follow_the_stamps_at_a_variable_rate(tmp_path):
    path = pattern_video(tmp_path / "vfr.mp4", "-vf", "select='lt(t,2)+not(mod(n,3))'", "-fps_mode", "vfr")
    assert_reads_as_ffmpeg(path, 80)
    frames = exact_frames(find_sources(path)[0], [1.03, 3.0, 3.05, 3.1], 540, 1)
    assert [(each.number, round(each.time_s, 3)) for each in frames] == [
        (31, 1.033),
        (70, 3),
        (70, 3),
        (71, 3.1),
    ]


def test_interlaced_frames_have_no_combing(tmp_path):
    stripes = "format=gray,geq=lum='255*mod(Y,2)',setfield=tff,format=yuv420p"
    path = pattern_video(
        tmp_path / "a.mts", "-vf", stripes, "-flags", "+ildct+ilme", "-c:v", "libx264", seconds=0.2
    )
    assert next(sampled_frames(find_sources(path)[0], 1, 540, 1)).pixels.std() < 10


def test_hdr_is_not_washed_out(tmp_path):
    tags = "setparams=color_primaries=bt2020:color_trc=arib-std-b67:colorspace=bt2020nc"
    path = tmp_path / "hlg.mp4"
    source = ["-f", "lavfi", "-i", "color=0xA07060:s=64x64:d=0.2"]
    ffmpeg(
        *source,
        "-c:v",
        "libx265",
        "-x265-params",
        "log-level=none",
        "-pix_fmt",
        "yuv420p10le",
        "-vf",
        tags,
        path,
    )
    red, _, blue = next(sampled_frames(find_sources(path)[0], 1, 540, 1)).pixels[32, 32].astype(int)
    plain_red, _, plain_blue = as_ffmpeg_shows(path, (64, 64))[0, 32, 32].astype(int)
    assert (red - blue) / red > 1.1 * (plain_red - plain_blue) / plain_red


@pytest.mark.parametrize(
    ("every", "expected_s"), [(30, [0, 1, 2, 3]), (12, [0, 0.8, 2, 2.8]), (70, [0, 1, 2, 3])]
)
def test_steady_samples_are_keyframes_where_those_are_dense(tmp_path, every, expected_s):
    path = pattern_video(tmp_path / "a.mp4", "-g", every, "-sc_threshold", "0")
    frames = list(sampled_frames(find_sources(path)[0], 1, 120, 2))
    assert [frame.time_s for frame in frames] == pytest.approx(expected_s)
    assert frames[0].size == (160, 120) and frames[0].source_size == (320, 240)


def test_a_playlist_in_disguise_opens_no_other_file(base, tmp_path):
    shutil.copy(base, tmp_path / "private.bin")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.bin\n")
    assert "not a video" in find_sources(tmp_path)[0].failure


def test_what_counts_as_footage(base, tmp_path):
    skipped = [
        "GL010042.LRV",
        "GX010042.THM",
        "._clip.mp4",
        "._1.jpg",
        ".Trashes/old.mp4",
        "clip.overlay.mp4",
        "run/builtin/game01.mp4",
        "run/cache/copy.mp4",
    ]
    for name in ["a/clip.mp4", "b/clip.mp4", "GX010042.MP4", *skipped]:
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        shutil.copy(base, tmp_path / name)
    (tmp_path / "run" / ".egopass").touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    notes = []
    names = [source.name for source in find_sources(tmp_path, notes=notes)]
    assert names == ["GX010042.MP4", "a/clip.mp4", "b/clip.mp4"] and not notes
    with pytest.raises(UserError, match="no videos"):
        find_sources(tmp_path / ".Trashes" / ".." / "run" / ".egopass")


def test_no_file_that_may_be_footage_is_passed_over_in_silence(base, tmp_path, monkeypatch):
    for name in (
        "1.HEIC",
        "2.heic",
        "aria.vrs",
        "notes.txt",
        "old/.egopass",
        "old/sheet.png",
        "locked/a.mp4",
        "lost+found/a.mp4",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    shutil.copy(base, tmp_path / "old" / "game.insv")
    pattern_video(tmp_path / "tape.dv", "-r", "25", "-pix_fmt", "yuv420p", size="720x576", seconds=0.1)
    (tmp_path / "itself").symlink_to("itself")
    os.mkfifo(tmp_path / "pipe.mp4")

    def listdir(folder, listdir=os.listdir):  # permissions do not hold back root
        if folder.name in ("locked", "lost+found"):
            raise PermissionError(13, "Permission denied")
        return listdir(folder)

    monkeypatch.setattr(os, "listdir", listdir)
    notes = []
    sources = find_sources(tmp_path, notes=notes)
    assert [(each.name, bool(each.failure)) for each in sources] == [
        ("old/game.insv", False),
        ("pipe.mp4", True),
        ("tape.dv", False),
    ]
    (line,) = notes
    for part in (
        "2 .heic (such as 1.HEIC)",
        "1 .vrs (aria.vrs)",
        "(itself)",
        "denied) (locked)",
        "old/sheet.png",
    ):
        assert part in line
    assert "notes.txt" not in line and "lost+found" not in line


@pytest.mark.parametrize("name", ["a.tif", "lzw.tif", "a.jpg", "a.png", "a.webp"])
def test_every_orientation_of_a_picture(tmp_path, name):
    shown = np.kron(np.arange(0, 240, 40, dtype=np.uint8).reshape(2, 3), np.ones((16, 16), np.uint8))
    # By the EXIF standard: which side of the scene the stored first row and first column are.
    stored = [
        shown,
        shown[:, ::-1],
        shown[::-1, ::-1],
        shown[::-1],
        shown.T,
        shown.T[::-1],
        shown.T[::-1, ::-1],
        shown.T[:, ::-1],
    ]
    for orientation, pixels in enumerate(stored, 1):
        exif = Image.Exif()
        exif[274] = orientation
        compression = "tiff_lzw" if name == "lzw.tif" else None
        Image.fromarray(pixels).save(tmp_path / name, exif=exif, compression=compression)
        (frame,) = sampled_frames(find_sources(tmp_path)[0], 1, 540, 1)
        assert frame.source_size == (48, 32) and np.abs(frame.pixels[..., 0] - shown.astype(int)).mean() < 3


def test_pictures_are_upright_rgb_in_natural_order(tmp_path):
    left_red = np.zeros((40, 60, 3), np.uint8)
    left_red[:, :30, 0] = 255
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(left_red).save(tmp_path / "1.JPG", exif=exif)
    Image.new("L", (8, 8), 77).save(tmp_path / "2.png")
    Image.new("RGBA", (8, 8), (1, 2, 3, 255)).save(tmp_path / "10.png")
    Image.fromarray(np.full((8, 8), 77 * 257, np.uint16)).save(tmp_path / "11.png")
    turned, grey, alpha, deep = sampled_frames(find_sources(tmp_path)[0], 1, 540, 1)
    assert [frame.name for frame in (turned, grey, alpha)] == ["1.JPG", "2.png", "10.png"]
    assert turned.source_size == turned.size == (40, 60)
    assert turned.pixels[5, 20, 0] > 200 > turned.pixels[55, 20, 0]
    assert grey.pixels[0, 0].tolist() == deep.pixels[0, 0].tolist() == [77] * 3
    assert alpha.pixels[0, 0].tolist() == [1, 2, 3]


def test_a_frame_past_the_limit_is_refused(tmp_path):
    Image.new("L", (16_385, 2)).save(tmp_path / "strip.png")
    with pytest.raises(UnreadableSource, match="over the limit"):
        list(sampled_frames(find_sources(tmp_path)[0], 1, 540, 1))


def test_every_camera_file(shared_data):
    frames = {"gopro_max_gpmf.mp4": 315, "editlist_starts_at_1s.mp4": 270, "iphone_dolbyvision_rot90.mov": 4}
    sources = find_sources(shared_data / "camera_files")
    assert len(sources) == 9 and not any(source.failure for source in sources)
    for name, count in frames.items():
        assert len(Video(shared_data / "camera_files" / name).timeline.times_s) == count
    sizes = {source.name: source.size for source in sources}
    assert (sizes["iphone_dolbyvision_rot90.mov"], sizes["rot90_ccw.mp4"]) == ((720, 1280), (270, 480))
