"""Doerr and Papagelis (2007), "A Method for Estimating the Precision of Placename Matching".

Read the modules in the paper's order:

| in the paper          | module      | what it gives                                          |
|-----------------------|-------------|--------------------------------------------------------|
| section 3, eq. 1-3    | `thinning`  | a gazetteer as a random part of the world, and its fit |
| section 3.2, eq. 4-7  | `measures`  | the five measures of Table 1, and the whole method     |
| section 4.2.1         | `smoothing` | the binomial tail above four hits                      |
| section 4.4, Table 2  | `removal`   | the test of the estimate by removing places            |

A histogram holds, at index g, the number or share of names with g places. F_G is the one observed
in the gazetteer, F_R is the real one, and p is the gazetteer's completeness. A function of a
histogram also takes a stack of them, with g on the last axis, and then gives an answer for each.
"""
