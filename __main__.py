import pulumi

from stacks import program

pulumi.run(program.run)
