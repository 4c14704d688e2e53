"""The list of commands, and what becomes of their errors."""

import signal
import sys
from collections.abc import Sequence
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter

from treewise import __version__
from treewise.cli import terminal
from treewise.errors import TreewiseError

MISTAKE = 2
CLOSED_PIPE = 141

# A command's module loads only when it runs, so that help needs neither NumPy nor Polars.
_COMMANDS = {
    "Start from a table": {
        "train": "Grow a tree, score it, and write the model, pictures and a report.",
        "steps": "Show the arithmetic behind each split, as a worksheet.",
        "compare": "Score every algorithm, and scikit-learn's tree, on the same folds.",
        "inspect": "Show how each column of a file is read.",
    },
    "Use a saved model": {
        "predict": "Add a prediction to each row of a table.",
        "evaluate": "Score the model on rows whose true values are known.",
        "segments": "List each leaf's rows and rate, and what has moved since training.",
        "explain": "Follow one row down the tree, in plain words.",
        "show": "Print the tree, or draw it as SVG, PNG or PDF.",
        "export": "Write the tree as rules, SQL, Python, ONNX and more.",
        "prune": "Cut the tree back to fewer leaves, without refitting.",
        "edit": "Split, collapse or regrow a node, or refit on new rows.",
    },
}


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    with terminal.session():
        try:
            command, given, _ = build_app().parse_args(arguments)
            if sys.platform != "win32":
                # Polars, once imported, makes a blocked read or write carry on through Ctrl-C.
                signal.siginterrupt(signal.SIGINT, True)
            command(*given.args, **given.kwargs)
            sys.stdout.flush()
            return 0
        except BrokenPipeError:
            return CLOSED_PIPE
        except CycloptsError as error:
            typed = " ".join(("treewise", *(error.command_chain or ())))
            terminal.error(f"{' '.join(str(error).split())} See '{typed} --help'.")
        except TreewiseError as error:
            terminal.error(str(error))
        except OSError as error:
            terminal.error(f"{error.filename or 'Cannot finish'}: {error.strerror or error}.")
        except MemoryError:
            terminal.error("There is not enough memory. Use fewer rows or columns, or limit --max-depth.")
    return MISTAKE


def _default_text(default: object) -> Any:
    """Help names a default only where it says something."""
    return None if default in (None, ()) or isinstance(default, bool) else str(default)


def build_app() -> App:
    app = App(
        name="treewise",
        help="Turn a table into one decision tree that a person can read, check and deploy.",
        help_epilogue="Try: treewise train examples/penguins.csv --target Species",
        help_format="plaintext",
        version=__version__,
        console=terminal.results(),
        default_parameter=Parameter(
            negative=(), json_list=False, json_dict=False, show_default=_default_text
        ),
        group_commands=Group("About", sort_key=len(_COMMANDS)),
        print_error=False,
        exit_on_error=False,
    )
    for rank, (title, commands) in enumerate(_COMMANDS.items()):
        group = Group(title, sort_key=rank)
        for position, (name, summary) in enumerate(commands.items()):
            app.command(f"treewise.cli.{name}:{name}", help=summary, group=group, sort_key=position)
    return app
