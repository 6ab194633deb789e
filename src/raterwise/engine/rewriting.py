"""The copy of a kernel's source that `interpreted` runs. That also defines the helpers it calls."""

import ast
import inspect
from collections.abc import Callable
from types import CodeType
from typing import Any

_EXACT_METHODS = ("copy", "max", "min", "reshape")
"""Not `sum` or `mean`: NumPy adds in pairs, and numba in order."""


def _call(helper: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(helper, ast.Load()), list(args), [])


def _is_hint(node: ast.AST) -> bool:
    """A prefetch, or a loop of nothing else."""
    match node:
        case ast.Expr(ast.Call(ast.Name("prefetch"))):
            return True
    return isinstance(node, ast.For) and all(map(_is_hint, node.body))


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        if _is_hint(node):
            return ast.Pass()
        node = self.generic_visit(node)
        match node:
            case ast.For(body=body) | ast.While(body=body):
                if any(isinstance(n, ast.For | ast.While) for own in body for n in ast.walk(own)):
                    body.insert(0, ast.Expr(_call("_mind_the_time")))
            case ast.BinOp(
                base, ast.Pow(), ast.Constant(int()) | ast.UnaryOp(_, ast.Constant(int()))
            ):
                return _call("_power", base, node.right)
            case ast.Subscript(slice=ast.Call(ast.Name("u"), [index])):
                node.slice = index  # Unsigned only for the compiler's sake.
            case ast.Call(ast.Name("max" | "min" as name), [first, second]):
                return _call(f"_{name}", first, second)
            case ast.Call(ast.Attribute(ast.Name("np"))):
                pass
            case ast.Call(ast.Attribute(array, name) as method):
                if name not in _EXACT_METHODS:
                    raise NotImplementedError(name)
                method.value = _call("_array", array)
                return _call("_as_seen", node)
        return node


def rewritten(function: Callable[..., Any]) -> CodeType:
    """Code that defines the function anew, without its decorator and annotations."""
    module = ast.parse(inspect.getsource(function))
    (definition,) = module.body
    assert isinstance(definition, ast.FunctionDef)
    definition.decorator_list, definition.returns = [], None
    for parameter in definition.args.args:
        parameter.annotation = None
    _Rewriter().visit(module)
    return compile(ast.fix_missing_locations(module), f"<kernel {function.__name__}>", "exec")
