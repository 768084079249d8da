"""Import of transcripts, media, metadata sheets and news stories. The app label is `transfer`."""
