#!/usr/bin/env python3
"""Dumps CMSSW's hits as CSV, for `pulsegate crosscheck --against FILE --absent-ok`.

    dump_cmssw_hits.py hcal reco.root hltHbhereco > hits.csv
    dump_cmssw_hits.py ecal reco.root ecalRecHit:EcalRecHitsEB ecalRecHit:EcalRecHitsEE > hits.csv

`hltHbhereco` is the trigger's portable Mahi, which `reference` follows. `hbhereco` is the offline
Mahi, unless CMSSW's `alpaka` modifier is on.

It needs a CMSSW environment, and has not been run in one.
"""

import csv
import sys

from DataFormats.FWLite import Events, Handle

# The hit class, and the accessor of each column.
KERNELS = {
    "hcal": ("HBHERecHit", {"energy": "energy", "chi2": "chi2", "energy_m0": "eraw"}),
    "ecal": ("EcalRecHit", {"energy": "energy", "time": "time", "flag_bits": "flagsBits"}),
}


def main(kernel, path, *tags):
    hit_class, columns = KERNELS[kernel]
    handle = Handle(f"edm::SortedCollection<{hit_class},edm::StrictWeakOrdering<{hit_class}> >")
    rows = csv.writer(sys.stdout, lineterminator="\n")
    rows.writerow(["run", "event", "detid", *columns])
    for event in Events(path):
        header = event.eventAuxiliary()
        for tag in tags:
            event.getByLabel(tuple(tag.split(":")), handle)
            for hit in handle.product():
                values = (getattr(hit, accessor)() for accessor in columns.values())
                rows.writerow([header.run(), header.event(), hit.id().rawId(), *values])


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in KERNELS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
