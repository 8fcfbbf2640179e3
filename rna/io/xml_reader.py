"""A streaming parse of XML that knows its line, and expands no entities."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from xml.parsers import expat

from rna._base.errors import FileError
from rna.io.files import file_error, quoted, read_bytes


class XmlReader(ABC):
    """Names reach `start` and `end` as "namespace tag", and characters gather in `text`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text: list[str] = []
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.CharacterDataHandler = self.text.append
        self.parser.EntityDeclHandler = self.refuse_entity
        self.parser.SkippedEntityHandler = self.refuse_entity

    @abstractmethod
    def start(self, name: str, attributes: dict[str, str]) -> None: ...

    @abstractmethod
    def end(self, name: str) -> None: ...

    def parse(self) -> None:
        try:
            self.parser.Parse(read_bytes(self.path), True)
        except FileError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            cause = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
            raise self.error(
                f"this is not well-formed XML ({cause}). Check that the file is not truncated."
            ) from None

    def error(self, cause: str) -> FileError:
        return file_error(self.path, self.parser.CurrentLineNumber, cause)

    def refuse_entity(self, name: str, *_: object) -> None:
        raise self.error(f"the XML entity {quoted(name)} is not expanded. Write its text in place.")

    def required(self, tag: str, attributes: Mapping[str, str], name: str) -> str:
        if name not in attributes:
            raise self.error(f"this <{tag}> has no {name}. Give it one.")
        return attributes[name]
