#!/usr/bin/env python
from satelit.cli import main

if __name__ == "__main__":
    main()
