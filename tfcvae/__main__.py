from tfcvae._cli.main import main

raise SystemExit(main())
