"""What an estimator must supply to be saved and loaded."""

import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from sosreg.storage import file
from sosreg.storage.values import encode, storable

Document = dict[str, Any]


class Savable(ABC):
    """An estimator with `save`. To be loaded, its class must also be listed in `storage/loading.py`."""

    def save(self, path: file.FilePath) -> None:
        """Write the model to exactly this path, atomically and without pickle. `sosreg.load` reads it."""
        file.write(path, json.dumps(encode(self._document()), allow_nan=False).encode())

    @abstractmethod
    def _contents(self) -> Document:
        """All that the fit left behind, as values that `storage/values.py` can write. Raises if there is no fit."""

    @abstractmethod
    def _restore(self, contents: Document) -> None:
        """Take over what `_contents` returned."""

    def _members(self) -> Sequence["Savable"]:
        """The fitted estimators that this one is made of. `_restore` finds them in ``contents["members"]``."""
        return ()

    def _document(self) -> Document:
        contents = self._contents()
        return self._recipe() | {"fitted": contents, "members": [each._document() for each in self._members()]}

    def _recipe(self) -> Document:
        """The class and the constructor's arguments. A user's subclass is saved as the class that it extends."""
        kind = next(each for each in type(self).__mro__ if each.__module__.startswith("sosreg."))
        parameters = {name: getattr(self, name) for name in inspect.signature(kind).parameters}
        return {
            "estimator": kind.__name__,
            "parameters": {name: storable(value) for name, value in parameters.items()},
            "templates": {name: value._recipe() for name, value in parameters.items() if isinstance(value, Savable)},
        }
