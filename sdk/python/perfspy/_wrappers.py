"""Makes the code that times a call.

A wrapper is compiled with the very parameters of its function, and is of the same kind. Callers can tell: PyQt gives a
slot only as many arguments as it takes, and frameworks ask whether a handler is a coroutine function.
"""

from __future__ import annotations

from functools import lru_cache, partial, update_wrapper
from types import CodeType, FunctionType

from ._events import tasks
from ._spans import Apart, Span
from ._totals import WRAPPER_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_VARARGS, _VARKEYWORDS, _GENERATOR, _COROUTINE, _AWAITABLE_GENERATOR, _ASYNC_GENERATOR = 4, 8, 32, 128, 256, 512
_KINDS = _GENERATOR | _COROUTINE | _ASYNC_GENERATOR

_SOURCE = """
def make({free}):
    {prefix}def traced({parameters}):
        {prelude}
        with {context}:
            {body}
    return traced
"""

# There is no `yield from` for these.
_ASYNC_GENERATOR_BODY = """_inner_ = {call}
            _step_ = _inner_.asend(None)
            while True:
                try:
                    _item_ = await _step_
                except StopAsyncIteration:
                    return
                try:
                    _step_ = _inner_.asend((yield _item_))
                except GeneratorExit:
                    await _inner_.aclose()
                    raise
                except BaseException as _error_:
                    _step_ = _inner_.athrow(_error_)"""

_BODIES = {
    0: "return {call}",
    _GENERATOR: "return (yield from {call})",
    _COROUTINE: "return await {call}",
    _ASYNC_GENERATOR: _ASYNC_GENERATOR_BODY,
}


def _signature(code: CodeType) -> tuple[str, str]:
    """Its parameters, and the arguments that pass them on."""
    names = iter(code.co_varnames)
    arguments = [next(names) for _ in range(code.co_argcount)]
    keywords = [next(names) for _ in range(code.co_kwonlyargcount)]
    star = [f"*{next(names)}"] if code.co_flags & _VARARGS else []
    stars = [f"**{next(names)}"] if code.co_flags & _VARKEYWORDS else []
    parameters = arguments + (star or ["*"] * bool(keywords)) + keywords + stars
    if code.co_posonlyargcount:
        parameters.insert(code.co_posonlyargcount, "/")
    return ", ".join(parameters), ", ".join(arguments + star + [f"{name}={name}" for name in keywords] + stars)


@lru_cache(maxsize=512)
def _compile(source: str) -> Any:
    namespace: dict[str, Any] = {}
    exec(compile(source, WRAPPER_FILE, "exec"), namespace)
    return namespace["make"]


def _maker(code: CodeType, free: str, prelude: str, context: str) -> Any:
    kind = code.co_flags & _KINDS
    parameters, arguments = _signature(code)
    body = _BODIES[kind].format(call=f"_call_({arguments})")
    prefix = "async " if kind & (_COROUTINE | _ASYNC_GENERATOR) else ""
    return _compile(
        _SOURCE.format(free=free, prefix=prefix, parameters=parameters, prelude=prelude, context=context, body=body)
    )


def _like(wrapper: CodeType, code: CodeType) -> CodeType:
    """Returns a copy of the code, so that the interpreter specialises it for this one function."""
    return wrapper.replace(co_flags=wrapper.co_flags | code.co_flags & _AWAITABLE_GENERATOR)


def context_for(code: CodeType, span: Span) -> Any:
    """What one call enters. A coroutine outside asyncio, and any generator, may be interleaved with anything."""
    if code.co_flags & _COROUTINE:
        return Apart(span, tasks.of_asyncio())
    return Apart(span) if code.co_flags & _KINDS else span


def decorate(function: Any, span: Span) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(function.__func__, span))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"perfspy.span decorates functions and methods, not {function!r}")
    if not isinstance(function, FunctionType):
        return TimedCallable(function, lambda: span)
    code = function.__code__
    if code.co_flags & _KINDS:
        wrapper = _maker(code, "_call_, _context_", "", "_context_()")(function, partial(context_for, code, span))
    else:
        wrapper = _maker(code, "_call_, _span_", "", "_span_")(function, span)
    wrapper.__code__ = _like(wrapper.__code__, code)
    wrapper.__defaults__, wrapper.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return update_wrapper(wrapper, function)


def copy_function(function: FunctionType) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    update_wrapper(copy, function)
    del copy.__dict__["__wrapped__"]
    return copy


def time_in_place(function: FunctionType, context: Callable[[], Any]) -> Callable[[], None]:
    """Changes the function's code, so that it is timed by whatever name it is called. Returns what undoes that."""
    code, original = function.__code__, copy_function(function)
    # The new code must have as many free variables, and runs with the function's globals. So ours are constants.
    free = ", ".join(code.co_freevars)
    prelude = f"_call_ = '<call>'; _context_ = '<context>'\n        if 0: [{free}]"
    wrapper = _like(_maker(code, free, prelude, "_context_()")(*code.co_freevars).__code__, code)
    constants = {"<call>": original, "<context>": context}
    function.__code__ = wrapper.replace(co_consts=tuple(constants.get(value, value) for value in wrapper.co_consts))
    vars(function).setdefault("__wrapped__", original)  # By which `inspect` finds the source.

    def undo() -> None:
        function.__code__ = code
        if vars(function).get("__wrapped__") is original:
            del vars(function)["__wrapped__"]

    return undo


class TimedCallable:
    """Stands in for a callable that has no Python code of its own, such as a C function or an lru_cache."""

    def __init__(self, inner: Any, context: Callable[[], Any]) -> None:
        self.__wrapped__, self._context, self.__doc__ = inner, context, inner.__doc__

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        with self._context():
            return self.__wrapped__(*arguments, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        bind = getattr(type(self.__wrapped__), "__get__", None)
        return TimedCallable(bind(self.__wrapped__, instance, owner), self._context) if bind else self

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)
