# Figures worth quoting, in minutes. Its values are those of ../builtin.yaml.
