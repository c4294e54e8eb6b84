"""Templates of moses.ini files: the untuned model and the layout of an exported one."""
