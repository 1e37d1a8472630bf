from sense_runtime.cli import main

main(prog_name="sense")
