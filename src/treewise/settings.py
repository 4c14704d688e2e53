"""See `treewise.learn.parameters`."""

from treewise.learn.parameters import Settings as Settings
