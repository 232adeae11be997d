"""Read back the data that a figure plots."""

from matplotlib.container import ErrorbarContainer


def drawn(summary, name):
    benchmark, plot = summary.plots[name]
    return plot.draw(summary.results(benchmark))


def curves(axes):
    """The points of each line that has error bars."""
    lines = (each.lines[0] for each in axes.containers if isinstance(each, ErrorbarContainer))
    return [list(zip(line.get_xdata(), line.get_ydata(), strict=True)) for line in lines]
