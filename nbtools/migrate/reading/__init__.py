"""From the text of a script to its statements, each as a tree."""
