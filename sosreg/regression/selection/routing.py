"""How `groups` reach the folds under scikit-learn's metadata routing."""

from collections.abc import Mapping
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, MethodMapping, process_routing


def router(estimator: Any, own: MetadataRequest) -> MetadataRouter:
    """The estimator's own requests, and those of its splitter. Folds that we cut ourselves ask for `groups`."""
    from sklearn.model_selection import GroupKFold, KFold

    user_has_said = own.fit.requests["groups"] is not None  # through `set_fit_request`
    if not user_has_said:
        own.fit.add_request(param="groups", alias=False)
    stand_in = KFold() if user_has_said else GroupKFold()
    splitter = estimator.cv if hasattr(estimator.cv, "split") else stand_in
    fit_splits = MethodMapping().add(caller="fit", callee="split")
    routes = MetadataRouter(owner=type(estimator).__name__)
    return routes.add_self_request(own).add(splitter=splitter, method_mapping=fit_splits)


def splitter_metadata(estimator: Any, groups: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords for the splitter, from those of `fit`."""
    if not params:
        return {"groups": groups}
    if not get_config()["enable_metadata_routing"]:
        raise TypeError(
            f"fit() got the unexpected keywords {sorted(params)}. To pass them to the splitter, call "
            "sklearn.set_config(enable_metadata_routing=True)."
        )
    return {"groups": groups} | dict(process_routing(estimator, "fit", **params).splitter.split)
