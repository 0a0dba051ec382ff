"""An additive model as other programs see it: its polynomial and its tables."""

from sosreg.additive.lookups import label_positions
from sosreg.additive.model import AdditiveModel
from sosreg.export.formula import Formula, Lookup


def formula_of(model: AdditiveModel) -> Formula:
    predictor = model.predictor
    coding, box = predictor.coding, predictor.polynomial.box
    lookups, gaps, constant = [], {}, 0.0
    for i, table in predictor.tables.items():
        term = predictor.terms[i]
        labels = tuple(label_positions(coding, term))
        if term.kind == "missing":
            constant += table[0]
            gaps[term.positions[0]] = table[1] - table[0]
        elif term.kind == "slopes":
            axis = coding.axes[term.positions[0]]
            mean = box.center[axis] + box.scale[axis] * coding.means[0, axis]
            lookups.append(Lookup(labels, table / box.scale[axis], axis, mean))
        else:
            lookups.append(Lookup(labels, table))
    return Formula(
        columns=coding.schema.columns,
        certificate=model.certificate,
        box=coding.coordinates.box,
        axes=coding.axes,
        levels=coding.schema.levels,
        lookups=lookups,
        constant=constant,
        allows_unseen=True,
        gaps=gaps,
        stand_ins={position: coding.coordinates.medians[axis] for position, axis in coding.axes.items()},
        flat=frozenset(coding.axes).difference(predictor.rules.metric),
    )
