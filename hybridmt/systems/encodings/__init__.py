"""How each neural system encodes sentences as token ids and decodes its output."""
