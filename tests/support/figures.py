"""Read back the data that a figure plots."""

from matplotlib.container import BarContainer, ErrorbarContainer


def drawn(summary, name):
    benchmark, plot = summary.plots[name]
    return plot.draw(summary.results(benchmark))


def curves(axes):
    """The points of each line that has error bars."""
    lines = (each.lines[0] for each in axes.containers if isinstance(each, ErrorbarContainer))
    return [list(zip(line.get_xdata(), line.get_ydata(), strict=True)) for line in lines]


def bars(axes):
    """The length of each bar, in the order of drawing."""
    groups = (each for each in axes.containers if isinstance(each, BarContainer))
    return [bar.get_width() for group in groups for bar in group]


def texts(axes):
    return [text.get_text() for text in axes.texts]


def error_bars(axes):
    """The two ends of each horizontal error bar."""
    found = (each.lines[2][0] for each in axes.containers if isinstance(each, ErrorbarContainer))
    return [tuple(segment[:, 0]) for each in found for segment in each.get_segments()]
