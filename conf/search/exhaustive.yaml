name: exhaustive
budget: null
seconds: null
from: null
