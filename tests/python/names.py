"""Prints the package's public names and signatures, as a description of tests/released.py."""

import dataclasses
import inspect

import tracecmd

PROTOCOLS = "__enter__ __exit__ __iter__ __next__ __len__ __getitem__ __contains__".split()


def describe_call(name, function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return
    parameters = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    named = [p for p in parameters if p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    needed = [p.name for p in parameters if p.default is p.empty and "*" not in str(p)]
    print(f"{name}() =", *(str(p).replace(" ", "") for p in parameters if p not in named))
    print(f"{name}():", f"needs({','.join(needed)})", *(str(p).replace(" ", "") for p in named))


print("tracecmd:", *tracecmd.__all__, *(["__version__"] if tracecmd.__version__ else []))
for name in tracecmd.__all__:
    kind = getattr(tracecmd, name)
    if not inspect.isclass(kind):
        continue
    own = [base for base in kind.__mro__ if base.__module__.startswith("tracecmd")]
    members = {key for base in own for key in [*vars(base), *getattr(base, "__annotations__", [])]}
    members = sorted(key for key in members if key[0] != "_" or key in PROTOCOLS)
    calls = [key for key in members if inspect.isroutine(getattr(kind, key, None))]
    print(f"{name}:", *(key + "()" * (key in calls) for key in members))
    print(f"{name} is:", *(base.__name__ for base in kind.__mro__ if base.__name__[0] != "_"))
    if hasattr(kind, "_fields") or dataclasses.is_dataclass(kind):
        print(f"{name} fields =", *kind.__annotations__)
    elif inspect.isfunction(kind.__init__):
        describe_call(name, kind.__init__)
    for key in calls:
        if key not in PROTOCOLS:
            describe_call(f"{name}.{key}", getattr(kind, key))
