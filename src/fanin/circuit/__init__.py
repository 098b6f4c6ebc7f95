"""A frozen integer graph, its fast evaluator, and the model file that holds it."""
