"""Checks the C, the links and the settings in README and docs/*.md. docs/local.mk has the rules."""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from collections import namedtuple
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2]
LIBRARIES = Path(os.environ["top_builddir"]) / "lib" / ".libs"
COMPILE = [
    *shlex.split(" ".join(os.environ.get(name, "") for name in ("CC", "CFLAGS", "LDFLAGS"))),
    *["-Wall", "-Wextra", "-Werror", "-pthread", f"-I{SOURCES}/include", "-x", "c", "-"],
]
HEADERS = "errno fcntl pthread signal stdio stdlib string sys/socket sys/wait unistd tarn/tarn"
PRELUDE = "".join(f"#include <{name}.h>\n" for name in HEADERS.split()) + "tarn_pool *pool;\n"
FRAGMENT_FLAGS = ["-fsyntax-only", "-Wno-unused", "-Wno-unused-parameter"]
# Statements may return nothing, a number or a pointer.
FRAGMENT_FORMS = [
    "void fragment(void) {\n%s}",
    "%s",
    "int fragment(void) {\n%s; return 0; }",
    "void *fragment(void) {\n%s; return NULL; }",
]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n+)?( *)```c\n(.*?)^\2```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^):#]*)(?:#([^)]*))?\)")
FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
PAGES = [SOURCES / "README", *sorted(SOURCES.glob("docs/*.md"))]

Block = namedtuple("Block", "place note code")


def blocks(page):
    text = page.read_text(encoding="utf-8")
    for match in BLOCK.finditer(text):
        line = text.count("\n", 0, match.start(3)) + 1
        yield Block(f'{line} "{page.name}"', match[1] or "", match[3])


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def compile_errors(code, flags):
    result = subprocess.run(COMPILE + flags, input=code, text=True, capture_output=True)
    return result.stderr if result.returncode else ""


class Manual(unittest.TestCase):
    def check_program(self, block):
        with tempfile.TemporaryDirectory() as folder:
            link = ["-o", f"{folder}/program", f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-ltarn"]
            errors = compile_errors(f"#line {block.place}\n{block.code}", link)
            self.assertFalse(errors, errors)
            if block.note != "compile only":
                subprocess.run("./program", cwd=folder, check=True, timeout=60)

    def check_fragment(self, block):
        given = block.note.partition("given:")[2]
        code = f"#line {block.place}\n{block.code}"
        errors = []
        # A function inside another would pass as a GNU extension.
        defines_function = re.search(r"^\w[^=;]*\)\n\{", block.code, re.MULTILINE)
        for form in ["%s"] if defines_function else FRAGMENT_FORMS:
            errors.append(compile_errors(f"{PRELUDE}{given}\n{form % code}", FRAGMENT_FLAGS))
            if not errors[-1]:
                return
        self.fail(errors[0])

    def test_every_block_compiles(self):
        for page in PAGES:
            for block in blocks(page):
                with self.subTest(block.place):
                    if re.search(r"^int main\(", block.code, re.MULTILINE):
                        self.check_program(block)
                    else:
                        self.check_fragment(block)

    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            for path, anchor in LINK.findall(prose(page)):
                target = page.parent / path if path else page
                with self.subTest(f"{page.name}: {path}#{anchor}"):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_reference_lists_the_settings_that_the_library_reads(self):
        code = "".join(file.read_text(encoding="utf-8") for file in SOURCES.glob("lib/*/*.c"))
        section = prose(SOURCES / "docs" / "reference.md").split("## Environment")[1].split("##")[0]
        self.assertEqual(
            set(re.findall(r"^\| `(TARN_\w+)`", section, re.MULTILINE)),
            set(re.findall(r'tn_setting_\w+\("(\w+)"', code)),
        )

    def test_readme_shows_the_first_program(self):
        first = (SOURCES / "examples" / "first.c").read_text(encoding="utf-8")
        self.assertEqual(next(blocks(SOURCES / "README")).code, first)


if __name__ == "__main__":
    unittest.main()
