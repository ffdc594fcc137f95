import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from support.site import reply
from toecrawl.processors.extract.links.playlists import PlaylistLinks
from toecrawl.testing import run_processor

MASTER = """#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="hi",NAME="a,b",URI="en.m3u8"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="lo",URI="poor.m3u8"
#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",URI="subs.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=1,RESOLUTION=640x360,AUDIO="lo"
360.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=2,CODECS="avc1.4d,mp4a.40",RESOLUTION=1280x720,AUDIO="hi",SUBTITLES="s"
720.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=3,RESOLUTION=1920x1080,AUDIO="hi"
1080.m3u8
#EXT-X-I-FRAME-STREAM-INF:BANDWIDTH=1,URI="frames.m3u8"
"""
MEDIA = """\ufeff#EXTM3U\r
#EXT-X-DEFINE:NAME="t",VALUE="7"\r
#EXT-X-KEY:METHOD=AES-128,URI="key?t={$t}"\r
#EXT-X-MAP:URI="init.mp4"\r
#EXT-X-BYTERANGE:10@0\r\nall.mp4\r\n#EXT-X-BYTERANGE:10\r\nall.mp4\r\n#EXT-X-GAP\r\nlost.mp4\r\n#EXT-X-KEY:METHOD=NONE"""


def read(body):
    return run_processor(PlaylistLinks(), body, url="http://h.test/v/list", headers={"Content-Type": "text/plain"})


def parts(body):
    return " ".join(link.url.removeprefix("http://h.test/v/") for link in read(body).links)


def manifest(inside, attributes='mediaPresentationDuration="PT9S"'):
    period = f"<Period><AdaptationSet>{inside}</AdaptationSet></Period>"
    return f'<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" {attributes}>{period}</MPD>'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (MASTER, "720.m3u8 en.m3u8 subs.m3u8"),
        (MEDIA, "key?t=7 init.mp4 all.mp4"),
        ("#EXTM3U\n#EXTINF:-1,Radio\nlive.mp3\n#EXTINF:90,Song\nsong.mp3\nstream", "song.mp3"),
    ],
)
def test_hls(body, expected):
    assert parts(body) == expected


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        (
            '<SegmentTemplate media="$RepresentationID$-$Number%02d$" duration="4"/><Representation id="r"/>',
            "r-01 r-02 r-03",
        ),
        (
            '<Representation bandwidth="5"><SegmentTemplate initialization="i$Bandwidth$" media="$Time$$$">'
            '<SegmentTimeline><S t="1" d="2" r="1"/><S d="3" r="-1"/></SegmentTimeline></SegmentTemplate>'
            "</Representation>",
            "i5 1$ 3$ 5$ 8$",
        ),
        ("<BaseURL>a/</BaseURL><Representation><BaseURL>b.mp4</BaseURL><SegmentBase/></Representation>", "a/b.mp4"),
        (
            '<Representation><SegmentList><Initialization sourceURL="i"/>'
            '<SegmentURL media="s"/></SegmentList></Representation>',
            "i s",
        ),
    ],
)
def test_dash(inside, expected):
    assert parts(manifest(inside)) == expected


def test_a_live_manifest_gives_its_last_minute():
    began = datetime.now(UTC) - timedelta(seconds=1005)
    live = f'type="dynamic" availabilityStartTime="{began.isoformat()}"'
    body = manifest('<SegmentTemplate media="$Number$" duration="10"/><Representation/>', live)
    assert (parts(body), read(body).curi.annotations) == ("96 97 98 99 100", ["liveStream"])


@pytest.mark.parametrize("media", ["same", ""])
def test_a_manifest_without_end_is_cut(media):
    timeline = '<SegmentTimeline><S d="1" r="99999999999999"/></SegmentTimeline>'
    result = read(manifest(f'<SegmentTemplate media="{media}">{timeline}</SegmentTemplate><Representation/>'))
    assert result.curi.annotations == ["linksTrunc:links"]


async def test_a_video_counts_as_one_file(serve, crawl):
    playlist = "#EXTM3U\n#EXT-X-ENDLIST\n" + "".join(f"{number}.ts\n" for number in range(20))
    site = serve({"/": "<video src=v.m3u8>", "/v.m3u8": playlist, "*": reply(bytes(1000), "video/mp2t")})
    output = await crawl(site.url(), fetch={"max_bytes": 5000})
    assert 5 <= len(site.pages) - 2 <= 7
    assert output.status(site.url("/19.ts")) == -5003


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="it needs ffmpeg")
@pytest.mark.parametrize(
    "options",
    [
        "-hls_time 1 -hls_segment_type fmp4 -master_pl_name v.m3u8 media.m3u8",
        "-seg_duration 1 v.mpd",
        "-seg_duration 1 -use_timeline 0 v.mpd",
        "-seg_duration 1 -use_template 0 v.mpd",
        "-seg_duration 1 -single_file 1 v.mpd",
    ],
)
async def test_every_file_that_ffmpeg_writes_is_fetched(serve, crawl, tmp_path, options):
    (folder := tmp_path / "video").mkdir()
    source = "-v error -f lavfi -i testsrc=s=32x32:r=5:d=3 -g 5 -b:v 50k -pix_fmt yuv420p"
    subprocess.run(["ffmpeg", *source.split(), *options.split()], cwd=folder, check=True)
    files = {f"/{path.name}": reply(path.read_bytes(), "application/octet-stream") for path in folder.iterdir()}
    cdn = serve(files, host="cdn.test")
    site = serve({"/": f"<video src={cdn.url('/v.mpd' if '/v.mpd' in files else '/v.m3u8')}>"})
    await crawl(site.url())
    assert sorted(cdn.pages) == sorted(files)
