"""Models as judges: rubrics, endpoints, panels, evidence trees and calibration."""
