from heri_datasets.cli import main

main()
