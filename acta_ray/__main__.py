from acta_ray.cli import main

raise SystemExit(main())
