"""Reads for the thesaurus browser: term lists, trees and term details."""
