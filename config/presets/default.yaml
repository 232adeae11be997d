# Figures worth quoting, in minutes. It changes no default.
