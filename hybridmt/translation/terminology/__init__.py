"""Plans, locates and edits the glossary terms of a sentence, for any system."""
