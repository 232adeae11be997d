"""Read back the tables of a workbook's sheet."""

import itertools


def tables(sheet):
    """Each table of a benchmark's sheet by its title: the header, then the lines."""
    groups = (list(own) for is_filled, own in itertools.groupby(sheet.values, any) if is_filled)
    return {title[0]: lines for title, *lines in groups}


def long_table(sheet):
    header, *lines = list(tables(sheet).values())[-1]
    return [dict(zip(header, line, strict=True)) for line in lines]
