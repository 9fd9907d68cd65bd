"""The same as `tfcvae evaluate`."""

import sys

from tfcvae._cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
