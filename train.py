"""The same as `tfcvae train`."""

import sys

from tfcvae._cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
