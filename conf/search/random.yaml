name: random
budget: 50
seconds: null
from: null
