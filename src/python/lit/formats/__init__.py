"""Test formats: each decides which tests a folder holds, and how one is run."""

from lit.formats.base import ExecutableTest, FileBasedTest, TestFormat
from lit.formats.googletest import GoogleTest
from lit.formats.shtest import ShTest

__all__ = ["ExecutableTest", "FileBasedTest", "GoogleTest", "ShTest", "TestFormat"]
