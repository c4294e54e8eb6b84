"""The XML-RPC protocol of mosesserver, for a model directory and for a moses.ini."""
