name: surrogate
budget: 50    # distinct configurations, over all runs into the sweep's folder
seconds: null # likewise over all runs
from: null    # an earlier sweep: its leaders go first, and its results guide the search
