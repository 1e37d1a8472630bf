"""Converts WebVTT and SubRip captions to a transcript: a paragraph for each speaker's turn, after its time."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.documents.markdown import Converted, join_blocks, one_line, paragraph

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d)(?:[.,]\d+)?"
_CUE = re.compile(rf"^[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}.*((?:\n(?!.*-->).+)*)", re.MULTILINE)
# A cue's number, where the line before it is not quite empty.
_NEXT_CUE_NAME = re.compile(r"\n[ \t]+\n\d+\Z")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
# Zoom and others write the speaker's name into the text.
_NAME = re.compile(r"((?:[^\W\d_a-z][\w.'()-]*,? ){0,3}[^\W_a-z][\w.'()-]*): ")
_TAG = re.compile(r"<rt>[^<]*|</?(?:[biuv]|c|lang|ruby|rt|font)(?:[ .][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}")
# A long turn is given a new time after this many characters, at a sentence's end if one comes before twice that.
_TURN_CHARS = 400
_MAX_PAUSE_SECONDS = 10


@dataclass
class _Turn:
    start: int
    speaker: str
    lines: list[str] = field(default_factory=list)

    def is_long(self) -> bool:
        return sum(map(len, self.lines)) > _TURN_CHARS * (1 if self.lines[-1].endswith((*".?!。",)) else 2)


def convert_subtitles(text: str) -> Converted:
    turns: list[_Turn] = []
    last_end = 0
    for start, end, speaker, line in _lines(text):
        if not turns or speaker != turns[-1].speaker or turns[-1].is_long() or start - last_end > _MAX_PAUSE_SECONDS:
            turns.append(_Turn(start, speaker))
        turns[-1].lines.append(line)
        last_end = end
    if not turns:
        raise UnreadableFile("it holds no captions")
    return Converted(join_blocks(map(_paragraph, turns)))


def _lines(text: str) -> Iterator[tuple[int, int, str, str]]:
    """The start, end, speaker and text of each line."""
    previous = ("", "")
    for cue in _CUE.finditer(text):
        start, end = (_seconds(*cue.groups()[first : first + 3]) for first in (0, 3))
        speaker = ""
        for number, written in enumerate(_NEXT_CUE_NAME.sub("", cue[7]).strip().replace("<v ", "\n<v ").split("\n")):
            line = one_line(html.unescape(_TAG.sub("", written)))
            if voice := _VOICE.search(written):
                speaker = one_line(html.unescape(voice[1]))
            elif not number and (name := _NAME.match(line)):
                speaker, line = name[1], line[name.end() :]
            # Captions that roll up repeat the last line of the cue before.
            if line and (speaker, line) != previous:
                previous = (speaker, line)
                yield start, end, speaker, line


def _seconds(hours: str | None, minutes: str, seconds: str) -> int:
    return int(hours or 0) * 3_600 + int(minutes) * 60 + int(seconds)


def _paragraph(turn: _Turn) -> str:
    time = f"{turn.start // 3_600:02}:{turn.start // 60 % 60:02}:{turn.start % 60:02}"
    return paragraph(f"[{time}] {turn.speaker and turn.speaker + ':'} {' '.join(turn.lines)}")
