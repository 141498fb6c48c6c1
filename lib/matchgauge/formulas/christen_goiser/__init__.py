"""Christen and Goiser (2005), "Assessing Deduplication and Data Linkage Quality: What to Measure?"

Read the modules in the paper's order:

| in the paper                 | module       | what it gives                                    |
|------------------------------|--------------|--------------------------------------------------|
| section 2.2, eq. 3           | `weights`    | matching weights, and the three-way decision     |
| Tables 1 and 2               | `confusion`  | the confusion matrix and five quality measures   |
| section 3, eq. 4-6; Table 3  | `spaces`     | true negatives among entities, and among pairs   |
| section 4                    | `sweeps`     | those measures at every threshold                |
| section 5, Fig. 4            | `full_space` | the blocked space, and the simulated full space  |

Eq. 1 and 2 only define the true matches M and the true non-matches U.
"""
