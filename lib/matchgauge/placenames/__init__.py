"""Matching placenames against a gazetteer, and saying how good the matches are.

A list goes through the folders in this order, and `matching` has the calls that lead it through.

inputs      The list becomes `Citations`, and the gazetteer a `Gazetteer`. Both compare names and
            areas by keys, from `spelling` and `areas`.
searching   The `scope` pairs their columns, and equal names become one of the `Queries`. A search
            gives `Hits`, each with any doubt about its area.
estimates   What the hit counts say (`estimate`), what the list's own coordinates and ids say
            (`truth`), and how likely each unique match is to be wrong (`risk`).
checking    Sheets go out, and come back as `Decisions`. A `Curation` joins them with the hits and
            the rules in `choices`, and every output is made from it.

Everything works on whole arrays, by position (see `indices`). A *row* of the list has a *name*,
which it shares with equal rows; a name has a *query*; a *row* of the gazetteer describes a *place*.
"""
