from hybridmt.cli.main import main

raise SystemExit(main())
