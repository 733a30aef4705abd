"""Records what PyTorch gives for the cases in pytorch/families/. It needs no Glueball."""

import argparse

import torch

from pytorch import records


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", nargs="?", choices=records.FAMILIES, help="by default, all")
    family = parser.parse_args().family
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    for name in [family] if family else records.FAMILIES:
        records.write(name, torch)
        print(f"wrote {records.path_of(name)}")


if __name__ == "__main__":
    main()
