"""Calls in known numbers, in any Python from 3.9. The first argument names a way to make them."""

import asyncio
import contextlib
import multiprocessing
import sys
import threading
import time
import zlib


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(20_000))


class Dataset:
    def __init__(self):
        self.parts = [lambda: 0]

    def __getitem__(self, index):
        return self.parts[0]() + index

    @property
    def size(self):
        return 1


class Other:
    def __getitem__(self, index):
        return index


def index_all(container, count=1000):
    for index in range(count):
        container[index]


def fibonacci(number):
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def fails():
    raise KeyError


def passes_failure_on():
    fails()


def numbers():
    with contextlib.suppress(KeyError):
        yield from range(3)
    yield 3


async def task():
    await asyncio.sleep(0.2)


def sleep(seconds):
    time.sleep(seconds)


def ways():
    """The loop is warm before it meets a Dataset, so that the interpreter specialises it at the first call."""
    for _ in range(20):
        index_all(None, 0)
    index_all(Dataset())
    index_all(Other())
    print(sum(Dataset().size for _ in range(500)), fibonacci(10))
    for _ in range(100):
        with contextlib.suppress(KeyError):
            passes_failure_on()
    list(numbers())
    thrown = numbers()
    next(thrown)
    thrown.throw(KeyError())
    list(thrown)
    asyncio.run(task())
    for seconds in [0.001] * 9 + [0.1]:
        sleep(seconds)


def checksum():
    zlib.crc32(b"abc")


def step():
    checksum()
    burn(0.05)


def steps():
    checksum()
    burn(0.1)
    for _ in range(4):
        step()
        checksum()


def worker():
    index_all(Dataset())


def workers():
    kinds = [threading.Thread] * 2 + [multiprocessing.get_context(way).Process for way in ("fork", "spawn")]
    started = [kind(target=worker) for kind in reversed(kinds)]
    for each in started:
        each.start()
    for each in started:
        each.join()


def descend(depth):
    return descend(depth - 1) + 1 if depth else 0


def deep():
    sys.setrecursionlimit(10**6)
    print(descend(200_000))
    worker()


def assigned():
    """The method is put in its class afterwards, and first called from a loop that is warm."""

    class Late:
        pass

    def method(self, index):
        return index

    def index(container, count):
        for number in range(count):
            container[number]

    for _ in range(20):
        index(None, 0)
    Late.__getitem__ = method
    index(Late(), 1000)
    method(None, 0)


def replaced():
    """Each function is freed before the next is made, mostly at its address."""
    for number in range(200):
        name = "even" if number % 2 == 0 else "odds"
        scope = {}
        exec(compile(f"def {name}():\n    pass\n{name}()\n{name}()", "made.py", "exec"), scope)
        scope.clear()


def daemons():
    """Threads keep meeting new functions while the interpreter ends."""

    # Threads that each compile free one another's strings, which can hang a free-threaded 3.14 at exit by itself.
    code = compile("def even():\n    pass", "made.py", "exec").co_consts[0]

    def make_functions():
        while True:
            exec(code.replace(), {})

    for _ in range(4):
        threading.Thread(target=make_functions, daemon=True).start()
    time.sleep(0.02)


def profiled():
    import cProfile

    with cProfile.Profile() as profile:
        worker()
    print(*(entry.callcount for entry in profile.getstats() if "__getitem__" in str(entry.code)))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
