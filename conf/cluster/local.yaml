address: null # of a Ray cluster that already runs; by default a private one on this machine
workers: null # by default one for each GPU
